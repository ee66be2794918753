## Gather-scatter plans.
