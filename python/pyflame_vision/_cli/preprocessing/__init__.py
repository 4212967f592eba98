"""The job behind `preprocess`: the parts of a folder, as shards or as image files."""
