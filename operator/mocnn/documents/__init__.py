"""The JSON documents that the store holds, and the migrations that open older ones."""
