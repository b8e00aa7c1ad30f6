"""A collage as plain data: the stored record, its geometry and the page. Imports no stage."""
