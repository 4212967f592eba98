"""The job behind `preprocess`: a folder is cut into parts, each written whole or not at all."""
