"""What `preprocess` and `embed` share: work is cut into parts, each written whole or not at all."""
