import { generateKeyPair, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import { BACKDATE_MS, type KeyPair } from './x509.js';

export interface Validity {
  now: number;
  lifetimeMs: number;
}

const DNS_NAME = 2;
const IP_ADDRESS = 7;

export function issueAuthority(validity: Validity): Promise<KeyPair> {
  // A name of its own lets a verifier tell two authorities in one bundle apart.
  return issue(`banister-ca-${randomBytes(6).toString('hex')}`, validity, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true, digitalSignature: true },
    { name: 'subjectKeyIdentifier' },
  ]);
}

export function issueServing(authority: KeyPair, hosts: string[], validity: Validity): Promise<KeyPair> {
  const altNames = hosts.map((host) =>
    isIP(host) ? { type: IP_ADDRESS, ip: host } : { type: DNS_NAME, value: host },
  );
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', serverAuth: true },
    { name: 'subjectAltName', altNames },
  ];
  return issue('banister', validity, extensions, authority);
}

/** Self-signed unless an `issuer` is given. */
export async function issue(
  name: string,
  validity: Validity,
  extensions: object[],
  issuer?: KeyPair,
): Promise<KeyPair> {
  const { pki, md } = (await import('node-forge')).default;
  // node-forge would search for primes on the event loop, and stall admissions.
  const keys = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const parent = issuer && pki.certificateFromPem(issuer.cert);
  const certificate = pki.createCertificate();
  certificate.publicKey = pki.publicKeyFromPem(keys.publicKey);
  // Go refuses a negative serial number, which a first byte of 80 or more would make.
  certificate.serialNumber = `01${randomBytes(16).toString('hex')}`;
  certificate.validity.notBefore = new Date(validity.now - BACKDATE_MS);
  certificate.validity.notAfter = new Date(
    Math.min(validity.now + validity.lifetimeMs, parent?.validity.notAfter.getTime() ?? Infinity),
  );
  certificate.setSubject([{ name: 'commonName', value: name }]);
  certificate.setIssuer((parent ?? certificate).subject.attributes);
  const parentKeyId = parent?.generateSubjectKeyIdentifier().getBytes();
  const link = parentKeyId ? [{ name: 'authorityKeyIdentifier', keyIdentifier: parentKeyId }] : [];
  certificate.setExtensions([...extensions, ...link]);
  certificate.sign(pki.privateKeyFromPem(issuer?.key ?? keys.privateKey), md.sha256.create());
  return { cert: pki.certificateToPem(certificate).replaceAll('\r', ''), key: keys.privateKey };
}
