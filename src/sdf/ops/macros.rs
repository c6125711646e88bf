/// Defines operators.
#[macro_export]
macro_rules! operators {
    (
        $(#[$list_meta:meta])*
        $visibility:vis static $list:ident;
        $(
            $(#[doc = $doc:literal])*
            #[example = $example:literal]
            $(#[steady = $steady:literal])?
            $(#[provides($variable:ident: $variable_type:ty = $variable_doc:literal)])*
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
    };
}
