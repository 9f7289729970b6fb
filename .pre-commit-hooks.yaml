- id: drainguard
  name: drainguard
  description: Fail a commit whose manifests would stop a node drain. Give --change, and --from or --context, in args.
  entry: drainguard audit
  language: golang
  types_or: [yaml, json]
  # A PDB and its workload are judged together, whichever of the two the commit touches.
  pass_filenames: false
  args: [--change=manifests]
