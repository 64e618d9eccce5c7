export { Certificates } from './certificates.js';
export { FileSource, readPem } from './file-source.js';
export { SecretSource } from './secret-source.js';
export { certificatesIn, expiresAt, type KeyPair } from './x509.js';
