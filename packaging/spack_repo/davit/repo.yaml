repo:
  namespace: davit
  api: v2.2
