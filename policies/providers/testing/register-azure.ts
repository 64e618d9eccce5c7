// Adds Azure to the registry for one test file. It must be that file's first import of the project.
import './register-azure-labels.js';
import type { ProviderModel } from '../../model/provider.js';
import { AZURE_MODEL } from '../azure/model.js';
import { PROVIDERS } from '../index.js';

(PROVIDERS as ProviderModel[]).push(AZURE_MODEL);
