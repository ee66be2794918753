## Tests of messages.
