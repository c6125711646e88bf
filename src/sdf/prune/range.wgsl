
// Interval arithmetic, a function for each instruction: the twin of `Op::apply_interval`.
// Ends stay so far inside f32 that no product of two overflows, since shaders have no infinity.

const UNKNOWN = vec2f(-1e18f, 1e18f);

fn range_limited(a: vec2f) -> vec2f {
    return clamp(a, UNKNOWN.xx, UNKNOWN.yy);
}

fn range_hull(ends: vec4f) -> vec2f {
    let least = min(ends.xy, ends.zw);
    let most = max(ends.xy, ends.zw);
    return range_limited(vec2f(min(least.x, least.y), max(most.x, most.y)));
}

fn range_neg(a: vec2f) -> vec2f {
    return -a.yx;
}

fn range_abs(a: vec2f) -> vec2f {
    return vec2f(max(max(a.x, -a.y), 0f), max(-a.x, a.y));
}

fn range_floor(a: vec2f) -> vec2f {
    return floor(a);
}

fn range_square(a: vec2f) -> vec2f {
    return range_limited(range_abs(a) * range_abs(a));
}

fn range_sqrt(a: vec2f) -> vec2f {
    return sqrt(max(a, vec2f()));
}

fn range_cos(a: vec2f) -> vec2f {
    let turns = a / 6.2831853f;
    let ends = cos(clamp(a, vec2f(-1e6f), vec2f(1e6f)));
    return vec2f(
        select(min(ends.x, ends.y), -1f, ceil(turns.x - 0.5f) <= turns.y - 0.5f),
        select(max(ends.x, ends.y), 1f, ceil(turns.x) <= turns.y),
    );
}

fn range_sin(a: vec2f) -> vec2f {
    return range_cos(a - 1.5707963f);
}

fn range_exp(a: vec2f) -> vec2f {
    return exp(min(a, vec2f(41f)));
}

fn range_log(a: vec2f) -> vec2f {
    return log(max(a, vec2f(1e-37f)));
}

fn range_add(a: vec2f, b: vec2f) -> vec2f {
    return range_limited(a + b);
}

fn range_sub(a: vec2f, b: vec2f) -> vec2f {
    return range_limited(a - b.yx);
}

fn range_mul(a: vec2f, b: vec2f) -> vec2f {
    return range_hull(a.xxyy * b.xyxy);
}

fn range_div(a: vec2f, b: vec2f) -> vec2f {
    if b.x < 1e-18f && b.y > -1e-18f {
        return select(UNKNOWN, vec2f(), all(b == vec2f()));
    }
    return range_hull(a.xxyy / b.xyxy);
}

fn range_min(a: vec2f, b: vec2f) -> vec2f {
    return min(a, b);
}

fn range_max(a: vec2f, b: vec2f) -> vec2f {
    return max(a, b);
}

fn range_atan2(y: vec2f, x: vec2f) -> vec2f {
    if y.x <= 0f && y.y >= 0f && x.x <= 0f {
        return vec2f(-3.1415927f, 3.1415927f);
    }
    return range_hull(atan2(y.xxyy, x.xyxy));
}

fn range_less(a: vec2f, b: vec2f) -> vec2f {
    return vec2f(b > a.yx);
}

fn range_select(condition: vec2f, a: vec2f, b: vec2f) -> vec2f {
    let either = select(range_hull(vec4f(a, b)), b, condition.x == condition.y);
    return select(either, a, condition.x > 0f || condition.y < 0f);
}

fn range_mix(a: vec2f, b: vec2f, t: vec2f) -> vec2f {
    let first = range_mul(a, 1f - t.xx) + range_mul(b, t.xx);
    return range_hull(vec4f(first, range_mul(a, 1f - t.yy) + range_mul(b, t.yy)));
}

fn range_length(a: vec2f, b: vec2f, c: vec2f) -> vec2f {
    let sides = mat3x2f(range_abs(a), range_abs(b), range_abs(c));
    return range_limited(sqrt(sides[0] * sides[0] + sides[1] * sides[1] + sides[2] * sides[2]));
}

fn range_hash(a: vec2f, b: vec2f, c: vec2f) -> vec2f {
    let known = a.x == a.y && b.x == b.y && c.x == c.y;
    return select(vec2f(0f, 1f), vec2f(sdf_hash(a.x, b.x, c.x)), known);
}

fn range_union(a: vec2f, b: vec2f, blend: vec2f) -> vec2f {
    return range_limited(vec2f(sdf_union(a.x, b.x, blend.y), sdf_union(a.y, b.y, blend.x)));
}

fn range_share(a: vec2f, b: vec2f, blend: vec2f) -> vec2f {
    return vec2f(0f, 1f);
}

