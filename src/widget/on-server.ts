// What a server gets when it renders a page that imports the widget. The browser defines the element.
export {};
