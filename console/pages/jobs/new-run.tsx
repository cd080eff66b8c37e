import type { VNode } from 'preact';
import { DEFAULT_METALAKE } from '../../../src/model/names.js';
import { useLoad } from '../../lib/load.js';
import type { Query } from '../../lib/router.js';
import { client } from '../../lib/session.js';
import { groupTemplates } from '../../lib/templates.js';
import { Await } from '../../ui/feedback.js';
import { Empty, Page } from '../../ui/layout.js';
import { Copyable } from '../../ui/text.js';
import { RunForm } from './run-form.js';
import { jobsHref } from './run-parts.js';

export function NewRun({ query }: { query: Query }): VNode {
  const { metalake = DEFAULT_METALAKE, from } = query;
  const loaded = useLoad(
    async (options) => ({
      templates: (await client.listTemplates({ metalake }, options)).items,
      run: from ? await client.getJob({ metalake, id: from }, options) : undefined,
    }),
    [from],
  );
  const show = ({ templates, run }: NonNullable<typeof loaded.data>): VNode => {
    // While another template's form loads, the run is still that of the form before.
    const before = run?.id === from ? run : undefined;
    // No built-in one opens by itself, since most of them delete.
    const wanted = query.template ?? before?.template;
    const chosen = templates.find(({ template, builtIn }) => (wanted ? template.name === wanted : !builtIn));
    return (
      <div class="browser wide">
        <nav class="tree" aria-label="Templates">
          {groupTemplates(templates).map(([heading, members]) => [
            <small key={heading}>{heading}</small>,
            ...members.map(({ template: { name } }) => (
              <a
                key={name}
                href={jobsHref(metalake, 'new', { template: name })}
                aria-current={name === chosen?.template.name ? 'true' : undefined}
              >
                {name}
              </a>
            )),
          ])}
        </nav>
        {chosen ? (
          <RunForm key={`${chosen.template.name} ${before?.id}`} metalake={metalake} shown={chosen} before={before} />
        ) : (
          <div class="card">
            <Empty title={wanted ? 'There is no such template' : 'You have no templates of your own yet'}>
              Choose one from the list, or describe a shell or Spark job in a YAML file and register it:
              <Copyable text="lakewarden template register FILE" />
            </Empty>
          </div>
        )}
      </div>
    );
  };
  return (
    <Page title="New run" above={<a href={jobsHref(metalake)}>Jobs</a>}>
      <Await of={loaded}>{show}</Await>
    </Page>
  );
}
