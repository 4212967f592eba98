"""What v1 and v2 share: native steps from Python arguments."""
