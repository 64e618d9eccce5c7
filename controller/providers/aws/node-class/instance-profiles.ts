import type { InstanceProfile } from '@aws-sdk/client-iam';
import { LABEL } from '../../../../policies/model/labels.js';
import { nameOf } from '../../../../policies/model/objects.js';
import { quote } from '../../../../policies/model/wording.js';
import type { Ec2NodeClass } from '../../../../policies/providers/aws/node-class.js';
import { allPages } from '../api.js';
import { type AwsContext, IdleTracker } from '../context.js';
import { hasCode, ignoring, SetupError } from '../errors.js';
import { classTags, digest, tagList } from '../tags.js';

const MISSING = ['NoSuchEntityException', 'NoSuchEntity'];
const EXISTS = ['EntityAlreadyExistsException', 'EntityAlreadyExists'];

/** IAM takes a role by its name alone, without its path. */
export function roleNameOf(role: string): string {
  return role.slice(role.lastIndexOf('/') + 1);
}

/** One profile for each class and role, so that a new role does not change the rights of running nodes. */
export class InstanceProfiles {
  private readonly idle: IdleTracker;
  /** IAM is global, and its listings hold no tags, so the path says whose a profile is. */
  private readonly root: string;
  /** Whether this process has kept a profile. Until then it leaves IAM alone. */
  private isInUse = false;

  constructor(private readonly context: AwsContext) {
    this.idle = new IdleTracker(context.timing);
    this.root = `/banister/${context.api.region}/${context.clusterName}/`;
  }

  async resolve(nodeClass: Ec2NodeClass, readOnly: boolean): Promise<string> {
    const { role, instanceProfile } = nodeClass.spec;
    if (instanceProfile) return instanceProfile;
    if (!role) throw new SetupError('RoleNotFound', 'spec needs either role or instanceProfile');
    const name = `banister-${digest([this.pathOf(nodeClass), role])}`;
    this.idle.want(name);
    if (readOnly) return name;
    await this.ensure(name, roleNameOf(role), nodeClass);
    this.isInUse = true;
    return name;
  }

  async release(nodeClass: Ec2NodeClass): Promise<void> {
    // A user who manages the profile may have no IAM permission, or no route to IAM.
    if (!nodeClass.spec.role && !this.isInUse) return;
    const profiles = await this.list(this.pathOf(nodeClass));
    for (const profile of profiles) await this.delete(profile);
  }

  /** Deletes the profiles of earlier roles and of vanished classes, once no instance has them. */
  async sweep(namesInUse: () => Promise<Set<string>>): Promise<void> {
    if (!this.isInUse) return;
    const isIdle = ({ InstanceProfileName = '' }: InstanceProfile): boolean =>
      this.idle.isIdle(InstanceProfileName);
    const idle = (await this.list(this.root)).filter(isIdle);
    if (idle.length === 0) return;
    const inUse = await namesInUse();
    for (const profile of idle) {
      if (!inUse.has(profile.InstanceProfileName ?? '') && isIdle(profile)) await this.delete(profile);
    }
  }

  private pathOf(nodeClass: Ec2NodeClass): string {
    return `${this.root}${nameOf(nodeClass)}/`;
  }

  private async ensure(
    InstanceProfileName: string,
    RoleName: string,
    nodeClass: Ec2NodeClass,
  ): Promise<void> {
    const { api, clusterName } = this.context;
    const found = await api.iam.getInstanceProfile({ InstanceProfileName }).catch(ignoring(...MISSING));
    if (found?.InstanceProfile?.Roles?.length) return;
    if (!found) {
      const Tags = tagList({ ...classTags(clusterName, nodeClass), [LABEL.region]: api.region });
      const profile = { InstanceProfileName, Path: this.pathOf(nodeClass), Tags };
      await api.iam.createInstanceProfile(profile).catch(ignoring(...EXISTS));
    }
    try {
      await api.iam.addRoleToInstanceProfile({ InstanceProfileName, RoleName });
    } catch (error) {
      // A profile holds one role. This one was added a moment ago, and the read did not show it yet.
      if (hasCode(error, 'LimitExceededException')) return;
      if (!hasCode(error, ...MISSING)) throw error;
      throw new SetupError('RoleNotFound', `spec.role ${quote(RoleName)}: ${error.message}`);
    }
  }

  private list(PathPrefix: string): Promise<InstanceProfile[]> {
    const fetchPage = async (Marker?: string): Promise<{ all?: InstanceProfile[]; NextToken?: string }> => {
      const page = await this.context.api.iam.listInstanceProfiles({ PathPrefix, Marker });
      return { all: page.InstanceProfiles, NextToken: page.IsTruncated ? page.Marker : undefined };
    };
    return allPages(fetchPage, ({ all }) => all?.filter(({ Path }) => Path?.startsWith(PathPrefix)));
  }

  private async delete({ InstanceProfileName = '', Roles = [] }: InstanceProfile): Promise<void> {
    const { api, logger } = this.context;
    for (const { RoleName } of Roles) {
      await api.iam
        .removeRoleFromInstanceProfile({ InstanceProfileName, RoleName })
        .catch(ignoring(...MISSING));
    }
    await api.iam.deleteInstanceProfile({ InstanceProfileName }).catch(ignoring(...MISSING));
    this.idle.forget(InstanceProfileName);
    logger.info({ instanceProfile: InstanceProfileName }, 'deleted an unused instance profile');
  }
}
