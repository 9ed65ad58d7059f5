// A minimal virtual DOM. Views build nodes with h() (hyperscript), and this module patches the document, preserving
// focus, selection and scroll position. Strings only become text nodes or attribute values, never markup.

const svgNamespace = 'http://www.w3.org/2000/svg';

/**
 * Creates a VirtualNode, as in h('td.number', {title}, '12'). Among the optional properties, `key`
 * identifies it among its siblings, `style` is an object, and after an `on…` handler the page is redrawn.
 */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  const props = content[0]?.constructor === Object ? content.shift() : {};
  const children = content.flat(Infinity).filter(child => child != null && child !== false && child !== '');
  const classNames = [...classes, props.class].flat().filter(Boolean).join(' ');
  return new VirtualNode(tag, {...props, class: classNames || null}, children);
}

class VirtualNode {
  constructor(tag, props, children) {
    Object.assign(this, {tag, props, children});
  }
}

let mounted;

/** Renders the result of render() into root, now and on each redrawPage(). */
export function mountRoot(root, render) {
  mounted = {root, render, isDrawing: false};
  redrawPage();
}

export function redrawPage() {
  if (mounted.isDrawing) return; // patching can move the focus, whose handlers call redrawPage
  mounted.isDrawing = true;
  try {
    patchChildren(mounted.root, h('div', mounted.render()).children);
  } finally {
    mounted.isDrawing = false;
  }
}

const nodeStates = new WeakMap(); // by node: its identity, and the properties last set

function patchChildren(parent, children) {
  const reusableNodes = Map.groupBy(parent.childNodes, node => nodeStates.get(node)?.identity);
  const nodes = children.map(child => reusableNodes.get(getIdentity(child))?.shift() ?? createNode(parent, child));
  for (const node of [...reusableNodes.values()].flat()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    patchNode(node, children[i]);
  });
}

const getIdentity = child => child instanceof VirtualNode ? `${child.tag} ${child.props.key}` : 'text node';

function createNode(parent, child) {
  const node = !(child instanceof VirtualNode) ? document.createTextNode('')
    : child.tag === 'svg' || parent.namespaceURI === svgNamespace ? document.createElementNS(svgNamespace, child.tag)
      : document.createElement(child.tag);
  nodeStates.set(node, {identity: getIdentity(child), props: {}});
  return node;
}

function patchNode(node, child) {
  if (!(child instanceof VirtualNode)) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  patchChildren(node, child.children); // first, since a select's value needs its options
  const state = nodeStates.get(node);
  for (const name of Object.keys({...state.props, ...child.props})) {
    if (name !== 'key' && state.props[name] !== child.props[name]) setProperty(node, name, child.props[name]);
  }
  state.props = child.props;
}

function setProperty(node, name, value) {
  if (name.startsWith('on')) {
    node[name] = value && (event => invokeHandler(value, event));
  } else if (name === 'style') {
    node.style.cssText = '';
    for (const [property, setting] of Object.entries(value ?? {})) node.style.setProperty(property, setting);
  } else if (name === 'value') {
    node.value = value ?? '';
  } else if (value == null || value === false && !name.startsWith('aria-')) {
    node.removeAttribute(name);
  } else {
    node.setAttribute(name, value);
  }
}

function invokeHandler(handler, event) {
  const result = handler(event);
  redrawPage();
  if (result instanceof Promise) result.finally(redrawPage);
}
