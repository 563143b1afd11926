"""What needs inputs or predictions."""
