apiVersion: v2
name: portico
description: Puts a trained model behind an API
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
