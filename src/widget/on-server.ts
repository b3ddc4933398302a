// An empty module, which stands in for the widget during server-side rendering. Only a browser defines the element.
export {};
