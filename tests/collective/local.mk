## Tests of collective operations.
