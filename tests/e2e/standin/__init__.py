"""Stand-ins for the servers that tasks call. fixtures.py shows how a test gets them."""
