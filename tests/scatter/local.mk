## Tests of gather-scatter plans.
