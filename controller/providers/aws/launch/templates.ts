import type { LaunchTemplate, RequestLaunchTemplateData } from '@aws-sdk/client-ec2';
import { nameOf } from '../../../../policies/model/objects.js';
import type { Ec2NodeClass } from '../../../../policies/providers/aws/node-class.js';
import { allPages } from '../api.js';
import { type AwsContext, IdleTracker } from '../context.js';
import { ignoring } from '../errors.js';
import { digest, isOwn, ownFilters, TAG, tagList, type Tags, tagValue } from '../tags.js';

export const TEMPLATE_PREFIX = 'banister.dev/';
export const TEMPLATE_MISSING = [
  'InvalidLaunchTemplateName.NotFoundException',
  'InvalidLaunchTemplateId.NotFound',
];

/** Launch templates are named by their content, so any launch in any process can reuse one. */
export class LaunchTemplates {
  private readonly made = new Map<string, Promise<unknown>>();
  private readonly idle: IdleTracker;

  constructor(private readonly context: AwsContext) {
    this.idle = new IdleTracker(context.timing);
  }

  /** Gives the name of a template with this content. */
  async ensure(data: RequestLaunchTemplateData, tags: Tags): Promise<string> {
    const name = TEMPLATE_PREFIX + digest([data, tagList(tags)]);
    this.idle.want(name);
    if (!this.made.has(name)) this.made.set(name, this.create(name, data, tags));
    await this.made.get(name);
    return name;
  }

  /** For a template that EC2 says it does not have. The next `ensure` makes it again. */
  forget(name: string): void {
    this.made.delete(name);
  }

  /** A running instance does not need its template. */
  sweep(): Promise<void> {
    return this.deleteWhere(({ LaunchTemplateName = '' }) => this.idle.isIdle(LaunchTemplateName));
  }

  release(nodeClass: Ec2NodeClass): Promise<void> {
    return this.deleteWhere(({ Tags }) => tagValue(Tags, TAG.nodeClass) === nameOf(nodeClass));
  }

  private async create(name: string, data: RequestLaunchTemplateData, tags: Tags): Promise<void> {
    try {
      await this.context.api.ec2
        .createLaunchTemplate({
          LaunchTemplateName: name,
          LaunchTemplateData: data,
          TagSpecifications: [{ ResourceType: 'launch-template', Tags: tagList(tags) }],
        })
        .catch(ignoring('InvalidLaunchTemplateName.AlreadyExistsException'));
    } catch (error) {
      this.forget(name);
      throw error;
    }
  }

  private async deleteWhere(isUnwanted: (template: LaunchTemplate) => boolean): Promise<void> {
    const { api, clusterName, logger } = this.context;
    const query = { Filters: ownFilters(clusterName), MaxResults: 200 };
    const templates = await allPages(
      (NextToken) => api.ec2.describeLaunchTemplates({ ...query, NextToken }),
      (page) => page.LaunchTemplates,
    );
    for (const template of templates) {
      const { LaunchTemplateName: name = '', Tags } = template;
      if (!name.startsWith(TEMPLATE_PREFIX) || !isOwn(clusterName, Tags) || !isUnwanted(template)) continue;
      this.forget(name);
      await api.ec2.deleteLaunchTemplate({ LaunchTemplateName: name }).catch(ignoring(...TEMPLATE_MISSING));
      this.idle.forget(name);
      logger.debug({ launchTemplate: name }, 'deleted an unused launch template');
    }
  }
}
