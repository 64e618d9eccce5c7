apiVersion: v2
name: banister
description: Guardrails for Karpenter, as an admission webhook and an optional node controller
type: application
version: 0.1.0
appVersion: 0.1.0
# Webhook matchConditions are on by default from 1.28.
kubeVersion: ">=1.28.0-0"
