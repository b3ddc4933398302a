// With a bundler, this is: import 'pg-copy-wasm/widget';
import './pg-copy-wasm/widget/index.js';

const widget = document.querySelector('pg-copy-upload');

widget.fields = {
  sku: { label: 'Item number', aliases: ['Article'] },
  name: { label: 'Name', aliases: ['Product'] },
  price: { label: 'Price', description: 'In euros, without tax' },
  stock: { label: 'In stock', aliases: ['Qty'] },
  available_from: { label: 'Available from', aliases: ['From'] },

  number: { label: 'Order' },
  customer_id: { label: 'Customer' },
  status: { label: 'Status' },
  total: { label: 'Total' },
  ordered_on: { label: 'Ordered on', aliases: ['Date'] },
};

widget.addEventListener('complete', ({ detail }) => console.log(detail));
