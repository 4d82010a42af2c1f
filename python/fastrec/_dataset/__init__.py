"""Records as samples and batches."""
