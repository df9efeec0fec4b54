"""Small mechanical changes to a lab's solution, of the kinds that a student makes."""

import ast
from copy import deepcopy

OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.FloorDiv: [ast.Mod],
    ast.MatMult: [ast.Mult],
    ast.BitXor: [ast.BitOr, ast.BitAnd],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.GtE: [ast.LtE, ast.Eq],
    ast.Eq: [ast.NotEq, ast.LtE],
}
OPPOSITES = [("min", "max"), ("argmin", "argmax"), ("sum", "mean"), ("abs", "square")]
METHODS = dict(OPPOSITES) | {second: first for first, second in OPPOSITES}


def changed(node, **fields):
    return type(node)(**vars(node) | fields)


def variants(node, names):
    """Yield what might stand in a node's place."""
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield from map(ast.Constant, [value + 1, value - 1])
        case ast.Constant(value=float(value)):
            yield from map(ast.Constant, [2 * value, value / 2])
        case ast.Name(id=name, ctx=ast.Load()) if name in names:
            yield from (ast.Name(other, ast.Load()) for other in names if other != name)
        case ast.BinOp() | ast.AugAssign():
            yield from (changed(node, op=op()) for op in OPERATORS.get(type(node.op), []))
        case ast.Compare(ops=[op]):
            yield from (changed(node, ops=[other()]) for other in OPERATORS[type(op)])
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Attribute(attr=method) if method in METHODS:
            yield changed(node, attr=METHODS[method])
        case ast.Call(func=ast.Name(id="len")):
            yield from map(ast.Constant, [2, 3, 6])
        case ast.While(test=test, body=body):
            yield ast.If(test, body, [])
    if isinstance(node, ast.BinOp):
        yield from [node.left, node.right]
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.If):
        yield ast.Pass()


class Replace(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old = old
        self.new = new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)


def mutants(function, lines):
    """Return the source of each function that differs from this one once, within these lines."""
    arguments = [each.arg for each in function.args.args]
    stored = [each for each in ast.walk(function) if isinstance(getattr(each, "ctx", 0), ast.Store)]
    names = sorted({*arguments, *(each.id for each in stored if isinstance(each, ast.Name))})
    sources = set()
    for position, node in enumerate(ast.walk(function)):
        if getattr(node, "lineno", None) not in lines:
            continue
        for variant in variants(node, names):
            copy = deepcopy(function)
            Replace(list(ast.walk(copy))[position], deepcopy(variant)).visit(copy)
            sources.add(ast.unparse(ast.fix_missing_locations(copy)))
    return sorted(sources - {ast.unparse(function)})
