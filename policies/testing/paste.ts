// Follows a finding's advice from its text alone, as a user would.
import { parse } from 'yaml';
import { budget, exception } from './objects.js';

const SELECTOR = /([\w./-]+) (?:(In|NotIn) (\[.*?\])|(Gt|Lt) (\d+)|(DoesNotExist|Exists))/g;

function selectorsIn(text) {
  return [...text.matchAll(SELECTOR)].map(([, key, listing, list, comparing, bound, bare]) => ({
    key,
    operator: listing ?? comparing ?? bare,
    ...(!bare && { values: list ? parse(list) : [bound] }),
  }));
}

/** The object that holds the last step of a path such as `a.b[0]["c/d"]`, and that step. */
function locate(root, path) {
  const steps = [...path.matchAll(/\["(.*?)"\]|[^.[\]]+/g)].map(([step, quoted]) => quoted ?? step);
  const last = steps.pop();
  return [steps.reduce((holder, step) => (holder[step] ??= {}), root), last];
}

function set(root, path, value) {
  const [holder, key] = locate(root, path);
  holder[key] = value;
}

function remove(root, path) {
  const [holder, key] = locate(root, path);
  const value = holder[key];
  if (Array.isArray(holder)) holder.splice(Number(key), 1);
  else Reflect.deleteProperty(holder, key);
  return value;
}

function taintOf(text) {
  const [, key, value, effect] = /^([^=:]+)(?:=(.*))?:(\w+)$/.exec(text);
  return { key, ...(value && { value }), effect };
}

function editRequirements({ object, fix }) {
  const { metadata, spec } = object.spec.template;
  const [edit] = fix.split(/: that (?:allows|leaves)|\. Pods that|\. That strands/);
  for (const [, place, key] of edit.matchAll(/the (requirement on|template label) (\S*\w)/g)) {
    if (place === 'template label') Reflect.deleteProperty(metadata.labels, key);
    else spec.requirements = spec.requirements.filter((it) => it.key !== key);
  }
  spec.requirements.push(...selectorsIn(edit));
}

function correct({ object, path, message }, meant) {
  const [holder, key] = locate(object, path);
  const [, written] = /"(.*?)"/.exec(message);
  const field = holder[key];
  if (key === written) holder[meant] = remove(object, path);
  else if (field === written) holder[key] = meant;
  else if (field.key === written) field.key = meant;
  else field.values = field.values.map((value) => (value === written ? meant : value));
}

function addPdb({ object, objects }, selector) {
  const { name, namespace } = object.metadata;
  objects.push(budget({ maxUnavailable: 1, selector }, `for-${name}`, { namespace }));
}

/** The PDB that a finding is about, or that it names. */
function pdbOf({ object, objects, message }) {
  const isNamed = ({ kind, metadata }) =>
    kind === 'PodDisruptionBudget' && message.includes(`"${metadata.name}"`);
  return object.kind === 'PodDisruptionBudget' ? object : objects.find(isNamed);
}

const podSpecOf = ({ object }) => object.spec.template.spec;

/** Each kind of sentence, and what a user does on reading it. */
const READINGS = [
  [/^(Remove the (requirement on|template label)|Add \S+ (In|NotIn|Lt|DoesNotExist)\b)/, editRequirements],
  [/Or give up spot and its discount\. (.*)/, (at, fix) => editRequirements({ ...at, fix })],
  [
    /GuardrailException that has match: (\{.*?\})/,
    ({ objects, rule }, match) =>
      objects.push(exception({ policy: 'production', rules: [rule], match: parse(match) })),
  ],
  [/^Add the taint (\S+)\./, (at, taint) => (podSpecOf(at).taints ??= []).push(taintOf(taint))],
  [
    /^Replace the taint (\S+) with (\S+)\./,
    (at, old, taint) => {
      const { key, effect } = taintOf(old);
      const kept = podSpecOf(at).taints.filter((it) => it.key !== key || it.effect !== effect);
      podSpecOf(at).taints = [...kept, taintOf(taint)];
    },
  ],
  [/^Did you mean "(.*)"\?/, correct],
  [
    /^Rename it to "(.*)"/,
    ({ object, path, message }) =>
      set(object, path, remove(object, `spec.limits["${/found "(.*?)"/.exec(message)[1]}"]`)),
  ],
  [
    /^(?:Set it to the longest .* such as|Add a unit, as in|Write a duration of) (\w+)/,
    ({ object, path }, value) => set(object, path, value),
  ],
  [
    /^(?:Set|Lower|Raise) it to (?!the )("[^"]*"|\w+)/,
    ({ object, path }, value) => set(object, path, parse(value)),
  ],
  [
    /^Add a budget with no schedule, such as (nodes: ".*")/,
    ({ object }, added) => object.spec.disruption.budgets.push(parse(added)),
  ],
  [
    /give the budgets of 0 another value, such as nodes: "(.*)"/,
    ({ object }, nodes) => {
      for (const frozen of object.spec.disruption.budgets) if (frozen.nodes === '0') frozen.nodes = nodes;
    },
  ],
  [
    /^Remove it, and put (\S+): "(.*)" in (\S+)\./,
    ({ object, path }, key, value, place) => {
      remove(object, path);
      set(object, `${place}["${key}"]`, value);
    },
  ],
  [/^Remove it(, and use disruption budgets)?\.$/, ({ object, path }) => remove(object, path)],
  [
    /^(?:Remove the toleration|Name the taints that it needs)/,
    (at) => {
      const named = [...`${at.path} ${at.fix}`.matchAll(/tolerations\[(\d+)\]/g)].map(([, it]) => Number(it));
      podSpecOf(at).tolerations = podSpecOf(at).tolerations.filter((_, index) => !named.includes(index));
    },
  ],
  [/^Give container .* such as (\w+)\./, ({ object, path }, amount) => set(object, path, amount)],
  [
    /^Lower its (\w+) requests to (\w+) or less/,
    (at, name, amount) => (podSpecOf(at).containers[0].resources.requests[name] = amount),
  ],
  [
    /require (\S+ NotIn \[.*?\])/,
    (at, selector) =>
      set(podSpecOf(at), 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution', {
        nodeSelectorTerms: [{ matchExpressions: selectorsIn(selector) }],
      }),
  ],
  [/^Add one with maxUnavailable: 1 and selector: (\{.*\})/, (at, selector) => addPdb(at, parse(selector))],
  [
    /^(?:Use|Give that budget) maxUnavailable: (\d+)(?: and selector: (\{.*\}))?/,
    (at, amount, selector) => {
      const pdb = pdbOf(at);
      pdb.spec = { maxUnavailable: Number(amount), selector: selector ? parse(selector) : pdb.spec.selector };
    },
  ],
  [
    /^Run at least (\d+), under a PDB with maxUnavailable: 1/,
    (at, replicas) => {
      const { metadata, spec } = at.object;
      const pdb = at.objects.find(
        (it) => it.kind === 'PodDisruptionBudget' && it.metadata.name === metadata.name,
      );
      spec.replicas = Number(replicas);
      if (pdb) pdb.spec = { maxUnavailable: 1, selector: spec.selector };
      else addPdb(at, spec.selector);
    },
  ],
  [
    /, or run (\d+) replicas/,
    ({ object, objects }, replicas) => {
      const running = objects.find(
        ({ metadata, spec }) => metadata.name === object.metadata.name && spec.template,
      );
      running.spec.replicas = Number(replicas);
    },
  ],
  [
    /^Add the constraint (\{.*\})/,
    (at, constraint) => (podSpecOf(at).topologySpreadConstraints ??= []).push(parse(constraint)),
  ],
  [
    /^Use labelSelector: (\{.*\})/,
    (at, selector) => (podSpecOf(at).topologySpreadConstraints[0].labelSelector = parse(selector)),
  ],
];

/** The objects after each change that the finding spells out. `index` is the object that it is about. */
export function waysToFollow({ rule, path, message, fix = '' }, index, given) {
  return READINGS.flatMap(([pattern, follow]) => {
    const match = pattern.exec(fix);
    if (!match) return [];
    const objects = JSON.parse(JSON.stringify(given));
    follow({ object: objects[index], objects, rule, path, message, fix }, ...match.slice(1));
    return [objects];
  });
}
