/// Defines operators: a `static` list of them for the compiler, and a function and a module of
/// the same name as each for the [builder](crate::sdf::builder).
///
/// ```
/// use bevy_strata::sdf::{Operators, Sources, ops::*};
///
/// operators! {
///     pub static MINE;
///
///     /// A ball with a waist.
///     #[example = "peanut(1)"]
///     #[provides(height: Number = "`p.y`")]
///     fn peanut(cx, radius: Lazy<Number> [reads("height")]; pinch: Number = 0.3) -> Solid {
///         cx.provide("height", cx.p.y);
///         cx.p.length() - cx.get(radius) + pinch * (cx.p.y.square() * -8.0).exp()
///     }
/// }
///
/// fn main() {
///     let source = b"nut = peanut(1 + nut.height / 8, pinch: 0.2)\nrender nut";
///     Sources::new("nut.sdf", source).compile(Operators::default().add(MINE)).unwrap();
/// }
/// ```
///
/// - Inputs after the `;` have defaults: a number, a vector, a string, `p`, `object_p`, `normal`,
///   `to_eye`, or `none` for a [`Maybe`](crate::sdf::ops::Maybe). A negative number goes in brackets.
/// - An input's type is an [`InputType`](crate::sdf::ops::InputType), and the options in square
///   brackets are methods of [`Input`](crate::sdf::ops::Input).
/// - A variable may have more names, as in `provides(side | sign: ...)`.
/// - `cx` is a [`Context`](crate::sdf::ops::Context).
/// - `#[steady = true]`, after the example, makes the promise of
///   [`Operator::steady`](crate::sdf::ops::Operator::steady).
#[macro_export]
macro_rules! operators {
    (
        $(#[$list_meta:meta])*
        $visibility:vis static $list:ident;
        $(
            $(#[doc = $doc:literal])*
            #[example = $example:literal]
            $(#[steady = $steady:literal])?
            $(#[provides($variable:ident $(| $alias:ident)*: $variable_type:ty = $variable_doc:literal)])*
            fn $name:ident(
                $cx:ident
                $(, $required:ident: $required_type:ty
                    $([$($required_option:ident $required_args:tt),*])?)*
                $(; $($optional:ident: $optional_type:ty = $default:tt
                    $([$($optional_option:ident $optional_args:tt),*])?),+)?
                $(,)?
            ) -> $output:ident $body:block
        )*
    ) => {
        $(#[$list_meta])*
        $visibility static $list: &[$crate::sdf::ops::Operator] = &[$(
            $crate::sdf::ops::Operator {
                name: $crate::sdf::ops::plain_name(stringify!($name)),
                doc: concat!($($doc, "\n"),*),
                example: $example,
                inputs: &[
                    $($crate::sdf::ops::Input::new::<$required_type>(
                        $crate::sdf::ops::plain_name(stringify!($required)),
                        None,
                    )$($(.$required_option $required_args)*)?,)*
                    $($($crate::sdf::ops::Input::new::<$optional_type>(
                        $crate::sdf::ops::plain_name(stringify!($optional)),
                        Some(stringify!($default)),
                    )$($(.$optional_option $optional_args)*)?,)+)?
                ],
                variables: &[$($crate::sdf::ops::Variable {
                    name: stringify!($variable),
                    aliases: &[$(stringify!($alias)),*],
                    kind: <$variable_type as $crate::sdf::ops::InputType>::KIND,
                    doc: $variable_doc,
                },)*],
                output: <$output as $crate::sdf::ops::InputType>::KIND,
                steady: false $(|| $steady)?,
                build: |$cx| {
                    let mut indices = 0..;
                    let mut next = || indices.next().unwrap_or_default();
                    $(let $required =
                        <$required_type as $crate::sdf::ops::InputType>::read($cx, next());)*
                    $($(let $optional =
                        <$optional_type as $crate::sdf::ops::InputType>::read($cx, next());)+)?
                    let _ = &mut next;
                    let result = $body;
                    <$output as $crate::sdf::ops::OutputType>::finish(result.into())
                },
            },
        )*];

        $(
            $(#[doc = $doc])*
            #[allow(dead_code)]
            pub fn $name<S>(
                $($required: impl $crate::sdf::builder::Fills<$required_type, S>),*
            ) -> $name::Call<S>
            where
                $output: $crate::sdf::builder::Gives<S>,
            {
                $name::Call($crate::sdf::builder::Pending::new(
                    $crate::sdf::ops::plain_name(stringify!($name)),
                )$(.with(stringify!($required), $required))*)
            }

            #[doc = concat!("The optional inputs and the variables of `", stringify!($name), "`.")]
            #[allow(dead_code)]
            pub mod $name {
                #[allow(unused_imports)]
                use $crate::sdf::{builder::{Expr, Fills, Gives, Holds, IntoExpr, Label, Pending}, ops::*};

                /// A use of the operator. `S` is `Solid` or `Flat`.
                #[must_use]
                pub struct Call<S>(pub(super) Pending<S>);

                impl<S> Call<S> where $output: Gives<S> {
                    $($(
                        #[doc = concat!("Sets this input, in place of `", stringify!($default), "`.")]
                        pub fn $optional(self, value: impl Fills<$optional_type, S>) -> Self {
                            Self(self.0.with(stringify!($optional), value))
                        }
                    )+)?

                    /// Makes this the node that `label` stands for.
                    pub fn named(self, label: &Label<Self>) -> Expr<<$output as Gives<S>>::Type> {
                        self.0.finish(Some(label))
                    }
                }

                impl<S> IntoExpr for Call<S> where $output: Gives<S> {
                    type Type = <$output as Gives<S>>::Type;

                    fn expr(self) -> Expr<Self::Type> {
                        self.0.finish(None::<&Label<Self>>)
                    }
                }

                $(
                    #[doc = $variable_doc]
                    pub fn $variable<S>(provider: &Label<Call<S>>) -> Expr<<$variable_type as Holds<S>>::Type>
                    where
                        $variable_type: Holds<S>,
                    {
                        provider.variable(stringify!($variable))
                    }
                )*
            }
        )*
    };
}
