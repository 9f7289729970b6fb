apiVersion: v2
name: drainguard
description: Clears the way for node drains that other tools start, and reports those that it cannot help
type: application
# "helm package --version --app-version" sets both for a release.
version: 0.0.0
appVersion: latest
kubeVersion: ">=1.29.0-0"
