"""The pages, tables and pictures that the commands write."""
