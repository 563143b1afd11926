"""The methods that count head tables."""
