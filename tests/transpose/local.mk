## Tests of transposes.
