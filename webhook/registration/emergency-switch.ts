import { ignoreNotFound, type KubeClient } from '../../kube/index.js';
import { MUTATING, VALIDATING, type WebhookConfiguration } from './configurations.js';

/**
 * The switch is on the validating configuration itself. So one write both stops the API server's calls
 * and tells Banister to leave it so, and needs no replica. No webhook is ever asked about that write.
 */
export const ENFORCEMENT_ANNOTATION = 'banister.dev/enforcement';

export function isSwitchedOff(validating: WebhookConfiguration | undefined): boolean {
  return validating?.metadata.annotations?.[ENFORCEMENT_ANNOTATION] === 'off';
}

export async function switchOff(client: KubeClient, name: string): Promise<void> {
  await client.mergePatch(
    VALIDATING,
    { name },
    { metadata: { annotations: { [ENFORCEMENT_ANNOTATION]: 'off' } }, webhooks: [] },
  );
  await client.mergePatch(MUTATING, { name }, { webhooks: [] }).catch(ignoreNotFound);
}

/** A running replica then registers again. */
export async function switchOn(client: KubeClient, name: string): Promise<void> {
  await client.mergePatch(
    VALIDATING,
    { name },
    { metadata: { annotations: { [ENFORCEMENT_ANNOTATION]: null } } },
  );
}

export async function readSwitch(client: KubeClient, name: string): Promise<'on' | 'off'> {
  const validating = await client.get<WebhookConfiguration>(VALIDATING, { name });
  if (!validating)
    throw new Error(`${client.server} has no ${VALIDATING.kind} "${name}". Name Banister's with --name`);
  return isSwitchedOff(validating) ? 'off' : 'on';
}
