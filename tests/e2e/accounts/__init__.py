"""Stand-ins for the APIs that make and revoke keys. Each enforces its documented contract."""
