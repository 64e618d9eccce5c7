const typescript = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
  transform: { '\\.ts$': ['ts-jest', { useESM: true, diagnostics: false }] },
  setupFiles: ['<rootDir>/e2e/support/test-defaults.ts'],
};

const endToEnd = { ...typescript, testEnvironment: '<rootDir>/e2e/support/environment.js' };

export default {
  // A ceiling for a hung test on a busy machine. No test asserts on time.
  testTimeout: 300_000,
  globalSetup: '<rootDir>/scripts/build-cli.js',
  projects: [
    {
      ...typescript,
      displayName: 'unit',
      testMatch: ['<rootDir>/{policies,webhook,certs,controller,kube,cli,manifests}/**/*.test.ts'],
    },
    {
      ...endToEnd,
      displayName: 'e2e',
      testMatch: ['<rootDir>/e2e/**/*.test.ts'],
      testPathIgnorePatterns: ['/e2e/conformance/'],
    },
    { ...endToEnd, displayName: 'conformance', testMatch: ['<rootDir>/e2e/conformance/**/*.test.ts'] },
  ],
};
