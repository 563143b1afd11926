"""What the tests share: the definitions by brute force, and seeded tasks."""
