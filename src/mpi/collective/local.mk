## Collective operations.
