// What the rules on node classes find in an EC2NodeClass.
import type { ClassFault, ClassSecurity } from '../../model/provider.js';
import { quote } from '../../model/wording.js';
import { amiFamilyOf, type AmiSelectorTerm, type Ec2NodeClass } from './node-class.js';

export function unpinnedAmis({ spec }: Ec2NodeClass): ClassFault[] {
  return (spec.amiSelectorTerms ?? []).flatMap((term, index) => {
    const floating = floatingField(term);
    if (!floating) return [];
    const { field, fix } = floating;
    return {
      path: `spec.amiSelectorTerms[${index}].${field}`,
      key: `${field} ${term[field]}`,
      message: `${quote(term[field] ?? '')} follows the newest AMI, so each release drifts every node`,
      fix,
    };
  });
}

function floatingField(
  term: AmiSelectorTerm,
): { field: 'alias' | 'name' | 'ssmParameter'; fix: string } | undefined {
  const { alias = '', name = '', ssmParameter = '', tags } = term;
  if (alias.endsWith('@latest') && !alias.startsWith('windows'))
    return { field: 'alias', fix: 'Replace "latest" with a version that you have tested.' };
  if (/[*?]/.test(name) && !tags) return { field: 'name', fix: "Give the AMI's whole name, or its ID." };
  if (/\/aws\/service\/.*(recommended|latest|current)/.test(ssmParameter))
    return { field: 'ssmParameter', fix: 'Name the parameter of one release.' };
  return undefined;
}

export function ec2SecurityFaults(nodeClass: Ec2NodeClass, wanted: ClassSecurity): ClassFault[] {
  return [
    ...metadataFaults(nodeClass, wanted),
    ...(wanted.requireEncryption ? volumeFaults(nodeClass) : []),
    ...addressFaults(nodeClass, wanted),
  ];
}

function metadataFaults({ spec }: Ec2NodeClass, { requireIMDSv2, maxHopLimit }: ClassSecurity): ClassFault[] {
  const {
    httpEndpoint,
    httpTokens = 'required',
    httpPutResponseHopLimit: hops = 1,
  } = spec.metadataOptions ?? {};
  const faults: ClassFault[] = [];
  if (httpEndpoint === 'disabled') return faults;
  if (requireIMDSv2 && httpTokens !== 'required') {
    const message = `is ${httpTokens}, which leaves IMDSv1 on`;
    faults.push({
      path: 'spec.metadataOptions.httpTokens',
      message,
      fix: 'Set it to required. Software on the nodes that knows only IMDSv1 then gets no credentials.',
    });
  }
  if (hops > maxHopLimit) {
    faults.push({
      path: 'spec.metadataOptions.httpPutResponseHopLimit',
      magnitude: hops,
      message: `is ${hops}, above ${maxHopLimit}, so pods can read their node's credentials`,
      fix: `Set it to ${maxHopLimit}, and give pods their own roles.`,
    });
  }
  return faults;
}

function volumeFaults(nodeClass: Ec2NodeClass): ClassFault[] {
  const mappings = nodeClass.spec.blockDeviceMappings ?? [];
  if (mappings.length === 0 && amiFamilyOf(nodeClass) === 'Custom') {
    const message = "missing, and the Custom family has no default, so the AMI's volumes may be unencrypted";
    return [{ path: 'spec.blockDeviceMappings', message, fix: 'Map the root volume with encrypted: true.' }];
  }
  return mappings.flatMap(({ deviceName, ebs }, index) => {
    if (!ebs || ebs.encrypted) return [];
    return {
      path: `spec.blockDeviceMappings[${index}].ebs.encrypted`,
      key: `volume ${deviceName ?? index}`,
      message:
        ebs.encrypted === false
          ? 'is false'
          : "missing, so only the account's default would encrypt the volume",
      fix: 'Set it to true.',
    };
  });
}

function addressFaults({ spec }: Ec2NodeClass, { publicAddress }: ClassSecurity): ClassFault[] {
  const fault = {
    path: 'spec.associatePublicIPAddress',
    fix: 'Set it to false. Nodes then need a NAT gateway or VPC endpoints to pull images.',
  };
  if (publicAddress === 'Allow' || spec.associatePublicIPAddress === false) return [];
  if (spec.associatePublicIPAddress)
    return [{ ...fault, magnitude: 1, message: 'gives every node a public address' }];
  return publicAddress === 'Deny'
    ? [{ ...fault, message: 'missing, so a public subnet gives nodes public addresses' }]
    : [];
}
