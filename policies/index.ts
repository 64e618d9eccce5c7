// The public entry point of the package. It is pure: no I/O, and the caller gives the time.
import type * as Model from './model/catalog/types.js';
import type { Ec2Spec } from './providers/aws/market.js';

export { compileException, compilePolicy } from './engine/compile.js';
export type { CompiledPolicy } from './engine/compile.js';
export type { CompiledException, CompiledRule } from './engine/rule.js';
export { FactIndex } from './engine/fact-index.js';
export { UNKNOWN } from './engine/facts.js';
export type { FactKind, Facts, Unknown } from './engine/facts.js';
export { audit, judge, review } from './engine/judge.js';
export type { Verdict } from './engine/judge.js';
export { formatDenial, formatFinding, formatWarnings } from './engine/messages.js';
export { mutate } from './engine/mutate.js';
export type { Change, Mutated } from './engine/mutate.js';
export { EXCEPTION_SPEC_SCHEMA } from './engine/policy-schema.js';
export { POLICY_SPEC_SCHEMA } from './engine/compile.js';
export type {
  ExceptionSpec,
  GuardrailException,
  GuardrailPolicy,
  PolicySpec,
} from './engine/policy-schema.js';
export { PolicySet } from './engine/policy-set.js';
export type { PolicySetOptions, World } from './engine/policy-set.js';
export type { Problem } from './engine/problems.js';
export type { Finding, Mode, Request } from './engine/rule.js';
export { optionsFor } from './model/catalog/catalog.js';
export type { Offering } from './model/catalog/types.js';
export type { NodeClaim, NodePool } from './model/karpenter.js';
export type { KubeObject, Pod } from './model/kubernetes.js';
export { podSize } from './model/pods.js';
export { poolRequirements } from './model/pools.js';
export { formatQuantity, parseQuantity } from './model/quantity.js';
export { Requirements } from './model/requirements.js';

// These exports describe EC2.
export { catalogFor } from './providers/aws/catalog.js';
export { embeddedMarket } from './providers/aws/market.js';
export type { Ec2NodeClass as NodeClass } from './providers/aws/node-class.js';
export type InstanceType = Pick<
  Model.InstanceType<Ec2Spec>,
  'name' | 'spec' | 'labels' | 'capacity' | 'allocatable' | 'offerings'
>;
export interface Catalog extends Omit<Model.Catalog, 'types' | 'byName'> {
  types: readonly InstanceType[];
  byName: ReadonlyMap<string, InstanceType>;
}
export type Market = Model.Market<Ec2Spec>;
