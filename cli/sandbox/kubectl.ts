import type { ControlPlane } from './control-plane.js';
import { outputOf, run, type RunOptions, type RunResult } from './run.js';
import type { Workspace } from './workspace.js';

/** YAML text, one object, or several. */
export type Manifests = string | object | object[];

/** The real `kubectl`, as the administrator of a local control plane. */
export class Kubectl {
  private readonly program: string;
  private readonly options: RunOptions;

  constructor(workspace: Workspace, plane: ControlPlane) {
    this.program = plane.programs.kubectl;
    const env = {
      KUBECONFIG: plane.kubeconfig,
      KUBECACHEDIR: workspace.path('kubectl-cache'),
      KUBERC: 'off',
    };
    this.options = { env, signal: workspace.signal };
  }

  /** Gives the exit code and both outputs, and does not throw on a refusal. */
  attempt(args: string[], input?: Manifests): Promise<RunResult> {
    return run(this.program, args, { ...this.options, stdin: serialize(input) });
  }

  /** Gives standard output, and throws unless it succeeds. */
  run(args: string[], input?: Manifests): Promise<string> {
    return outputOf(this.program, args, { ...this.options, stdin: serialize(input) });
  }

  /** `kubectl get ARGS -o json`, parsed. */
  async get<T>(...args: string[]): Promise<T> {
    return JSON.parse(await this.run(['get', ...args, '-o', 'json'])) as T;
  }

  /** Applies CRDs, and waits until their kinds are served. */
  async installCrds(source: string[], input?: Manifests): Promise<void> {
    await this.run(['apply', '--server-side', ...source], input);
    await this.run(['wait', '--for=condition=Established', '--timeout=120s', 'crd', '--all']);
  }
}

function serialize(input: Manifests | undefined): string | undefined {
  if (input === undefined || typeof input === 'string') return input;
  return [input]
    .flat()
    .map((object) => `---\n${JSON.stringify(object)}\n`)
    .join('');
}
