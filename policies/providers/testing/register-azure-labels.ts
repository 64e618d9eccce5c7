// The first step of `register-azure.ts`. The sets of labels are made when `model/labels.ts` is loaded.
import type { ProviderLabels } from '../../model/provider-labels.js';
import { AZURE_LABELS } from '../azure/labels.js';
import { PROVIDER_LABELS } from '../labels.js';

(PROVIDER_LABELS as ProviderLabels[]).push(AZURE_LABELS);
