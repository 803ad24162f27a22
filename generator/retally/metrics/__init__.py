"""Pure functions of arrays and counts. Nothing here knows about studies or pages."""
