import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatName, parseName } from '../../src/model/names.js';
import { shortName } from '../lib/format.js';
import { go, href } from '../lib/router.js';
import { client } from '../lib/session.js';
import { Confirm } from '../ui/dialog.js';
import { Field, SelectField } from '../ui/form.js';

interface NewSchemaProps {
  /** Those in which the user may create one. */
  readonly catalogs: readonly string[];
  readonly preferred?: string;
}

function NewSchema({ catalogs, preferred, onClose }: NewSchemaProps & { onClose(): void }): VNode {
  const [catalog, setCatalog] = useState(catalogs.find((each) => each === preferred) ?? catalogs[0] ?? '');
  const [name, setName] = useState('');
  const [comment, setComment] = useState('');
  const [location, setLocation] = useState('');
  const create = async (): Promise<string> => {
    // Built from its parts, so that a dot in the name cannot lead to another catalog.
    const path = [...parseName('catalog', catalog).path, ...name.split(':').map((level) => level.trim())];
    const schema = await client.createSchema({
      name: formatName({ kind: 'schema', path }),
      comment: comment.trim() || undefined,
      properties: location.trim() ? { location: location.trim() } : undefined,
    });
    go(href(['tables'], { schema: schema.name }));
    return `Created ${shortName(schema.name)}`;
  };
  return (
    <Confirm title="New schema" verb="Create" harmless waiting={!name.trim()} change={create} onClose={onClose}>
      <Field
        label="Name"
        required
        hint="Such as finance, or finance:eu for one inside finance"
        value={name}
        onInput={setName}
      />
      <SelectField
        label="Catalog"
        value={catalog}
        options={catalogs.map((each) => [each, shortName(each)])}
        onChange={setCatalog}
      />
      <Field
        label="Location"
        placeholder="Below the catalog's"
        hint="A folder on the server or an s3://, abfss:// or gs:// prefix, for its new tables"
        value={location}
        onInput={setLocation}
      />
      <Field label="Comment" value={comment} onInput={setComment} />
    </Confirm>
  );
}

export function NewSchemaButton(props: NewSchemaProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        New schema…
      </button>
      {open && <NewSchema {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
