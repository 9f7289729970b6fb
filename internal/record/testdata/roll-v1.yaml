---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drainguard-roll-637ca68a385c1c70560d
  namespace: kube-system
  labels: {"app.kubernetes.io/managed-by":"drainguard","drainguard.io/state":"roll"}
data:
  roll.json: |
    {"formatVersion":1,"run":"20270104-045758-lel6gx","attempt":"4HF2UC7WZA3UR3J6HNUZTEZYQM","targets":"pool apps","by":"ops on laptop","since":"2027-01-04T04:57:58Z","toDo":[{"name":"app-2","uid":"3b35d7e8-dde6-4190-805d-c764483e1d3f"},{"name":"app-3","uid":"de780e26-327e-40f5-a13f-5b92ae425904"}],"out":[{"name":"app-1","uid":"570a07b3-6756-412a-8a69-aaec335ae1d4","bootID":"first","pools":["apps","default"],"ready":true,"daemons":[{"kind":"DaemonSet","namespace":"kube-system","name":"cni"}],"command":"failed","started":"2027-01-04T04:58:01.875938184Z"}],"done":["app-0"],"successors":["app-0-next"],"proven":true,"known":["0be7d0a0-4da5-4bdd-9c2f-a767ea62c16c","570a07b3-6756-412a-8a69-aaec335ae1d4","3b35d7e8-dde6-4190-805d-c764483e1d3f","de780e26-327e-40f5-a13f-5b92ae425904"],"disturbed":[{"kind":"Deployment","namespace":"shop","name":"web","ready":4}]}
