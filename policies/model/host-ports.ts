import type { Container, PodSpec } from './kubernetes.js';
import { isSidecar } from './pods.js';

export const EVERY_ADDRESS = '0.0.0.0';

export interface HostPort {
  port: string;
  address: string;
}

const hasPorts = (container: Container): boolean => container.ports !== undefined;

export function hostPortsOf({ containers, initContainers, hostNetwork }: PodSpec): HostPort[] | undefined {
  if (!containers.some(hasPorts) && !initContainers?.some(hasPorts)) return undefined;
  return [...containers, ...(initContainers ?? []).filter(isSidecar)]
    .flatMap((container) => container.ports ?? [])
    .flatMap(({ hostPort, containerPort, protocol, hostIP }) => {
      const port = hostPort || (hostNetwork ? containerPort : undefined);
      return port ? [{ port: `${port}/${protocol || 'TCP'}`, address: hostIP || EVERY_ADDRESS }] : [];
    });
}
