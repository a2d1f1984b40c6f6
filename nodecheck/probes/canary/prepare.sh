#!/bin/sh
# The canary's prepare hook, on an HTCondor that gives a hook no arguments.
eval "$NODECHECK_PREPARE"
