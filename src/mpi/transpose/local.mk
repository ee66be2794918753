## Transposes.
