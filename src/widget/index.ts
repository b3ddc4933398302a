import type { UploadAttributes, UploadElement } from './api.js';
import { PgCopyUpload } from './element.js';

export type { Completion, Field, UploadElement } from './api.js';
export type { Words } from './words.js';

declare global {
  interface HTMLElementTagNameMap {
    'pg-copy-upload': UploadElement;
  }
}

declare module 'react' {
  namespace JSX {
    interface IntrinsicElements {
      'pg-copy-upload': UploadAttributes;
    }
  }
}

if (!customElements.get('pg-copy-upload')) customElements.define('pg-copy-upload', PgCopyUpload);
