apiVersion: v2
name: mocnn
description: Finds the best image classifier at every cost
type: application
version: 0.3.0
appVersion: 0.3.0
# Jobs need podFailurePolicy, and the CRD's rules need fieldPath.
kubeVersion: ">=1.29.0-0"
