import { RESOURCES, type KubeMetadata, type Resource } from '../../kube/index.js';

export interface ResourceRule {
  apiGroups: string[];
  apiVersions: string[];
  operations: string[];
  resources: string[];
  scope: string;
}

export interface SelectorRequirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface ClientConfig {
  url?: string;
  service?: { namespace: string; name: string; port: number; path: string };
  /** Base64. */
  caBundle?: string;
}

export interface WebhookEntry {
  name: string;
  clientConfig: ClientConfig;
  rules: ResourceRule[];
  failurePolicy: 'Fail' | 'Ignore';
  matchPolicy: 'Equivalent';
  matchConditions?: { name: string; expression: string }[];
  namespaceSelector: { matchExpressions?: SelectorRequirement[] };
  objectSelector: object;
  sideEffects: 'None' | 'NoneOnDryRun';
  timeoutSeconds: number;
  admissionReviewVersions: string[];
  reinvocationPolicy?: 'IfNeeded';
}

export interface WebhookConfiguration {
  metadata: KubeMetadata & {
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { apiVersion: string; kind: string; name: string; uid?: string }[];
  };
  webhooks?: WebhookEntry[];
}

export const VALIDATING: Resource = RESOURCES.validatingWebhookConfigurations;
export const MUTATING: Resource = RESOURCES.mutatingWebhookConfigurations;
