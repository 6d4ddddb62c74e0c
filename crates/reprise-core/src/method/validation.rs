//! Validates parameter values against their JSON schema and [`Method::check`].

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::ser::{self, Error as _, Serialize};
use serde_json::{Error, Value};

use super::{Method, MethodError, ParameterList, Parameters, generate_schema};

/// Builds the method `M` from `parameters`, with the checks of [`validate`].
pub fn configure<M: Method>(parameters: &Parameters) -> Result<M, String> {
    check_bounds::<M>(parameters)?;
    let method = M::deserialize(parameters).map_err(|error| error.to_string())?;
    method.check()?;
    Ok(method)
}

/// Checks a method that was constructed in Rust: its numbers must be finite and within the schema's
/// bounds, and [`Method::check`] must pass. Returns its fields as parameters.
pub fn validate<M: Method + Serialize>(method: &M) -> Result<Parameters, MethodError> {
    let parameters = validate_fields(method)?;
    method.check().map_err(MethodError::Failed)?;
    Ok(parameters)
}

/// Checks that the fields of `value` are finite and within the schema's bounds, and returns them.
pub(crate) fn validate_fields<T: Serialize + JsonSchema + 'static>(
    value: &T,
) -> Result<Parameters, MethodError> {
    let to_failure = |error: Error| MethodError::Failed(error.to_string());
    value.serialize(FiniteCheck("value")).map_err(to_failure)?;
    let parameters = match serde_json::to_value(value).map_err(to_failure)? {
        Value::Object(fields) => fields,
        _ => Parameters::new(),
    };
    check_bounds::<T>(&parameters).map_err(MethodError::Failed)?;
    Ok(parameters)
}

/// Checks each non-null value that the schema of `T` describes. Serde checks names and nulls.
fn check_bounds<T: JsonSchema + 'static>(parameters: &Parameters) -> Result<(), String> {
    // Generating a schema takes longer than a small cell, so each thread does it once per type.
    thread_local! {
        static SCHEMAS: RefCell<HashMap<TypeId, Rc<ParameterList>>> = RefCell::default();
    }
    let generate = || Rc::new(ParameterList::from_schema(&generate_schema::<T>()));
    let list = SCHEMAS.with_borrow_mut(|schemas| {
        Rc::clone(schemas.entry(TypeId::of::<T>()).or_insert_with(generate))
    });
    list.fields
        .iter()
        .try_for_each(|field| match parameters.get(&field.name) {
            None | Some(Value::Null) => Ok(()),
            Some(value) => field.check(value),
        })
}

/// A serializer that fails on NaN and infinity, naming the current field. JSON cannot do this: it
/// writes both as `null`, which is also an unset option.
#[derive(Clone, Copy)]
struct FiniteCheck(&'static str);

macro_rules! accept_scalars {
    ($($method:ident($($argument:ty),*)),*) => {
        $(fn $method(self, $(_: $argument),*) -> Result<(), Error> {
            Ok(())
        })*
    };
}

macro_rules! visit_wrapped_values {
    ($($method:ident($($argument:ty),*)),*) => {
        $(fn $method<T: ?Sized + Serialize>(self, $(_: $argument,)* value: &T) -> Result<(), Error> {
            value.serialize(self)
        })*
    };
}

macro_rules! start_compounds {
    ($($state:ident: $method:ident($($argument:ty),*)),*) => {
        $(type $state = Self;

        fn $method(self, $(_: $argument),*) -> Result<Self, Error> {
            Ok(self)
        })*
    };
}

impl ser::Serializer for FiniteCheck {
    type Ok = ();
    type Error = Error;

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        if number.is_finite() {
            return Ok(());
        }
        let message = format!("`{}` must be a finite number, not {number}", self.0);
        Err(Error::custom(message))
    }

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    accept_scalars! {
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64),
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_none(), serialize_unit(), serialize_unit_struct(&str),
        serialize_unit_variant(&str, u32, &str)
    }

    visit_wrapped_values! {
        serialize_some(), serialize_newtype_struct(&str), serialize_newtype_variant(&str, u32, &str)
    }

    start_compounds! {
        SerializeSeq: serialize_seq(Option<usize>),
        SerializeTuple: serialize_tuple(usize),
        SerializeTupleStruct: serialize_tuple_struct(&str, usize),
        SerializeTupleVariant: serialize_tuple_variant(&str, u32, &str, usize),
        SerializeMap: serialize_map(Option<usize>),
        SerializeStruct: serialize_struct(&str, usize),
        SerializeStructVariant: serialize_struct_variant(&str, u32, &str, usize)
    }
}

macro_rules! visit_elements {
    ($($state:ident: $($method:ident($($name:ident)?))+),*) => {
        $(impl ser::$state for FiniteCheck {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: ?Sized + Serialize>(
                &mut self,
                $($name: &'static str,)?
                value: &T,
            ) -> Result<(), Error> {
                $(self.0 = $name;)?
                value.serialize(*self)
            })+

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        })*
    };
}

visit_elements! {
    SerializeSeq: serialize_element(),
    SerializeTuple: serialize_element(),
    SerializeTupleStruct: serialize_field(),
    SerializeTupleVariant: serialize_field(),
    SerializeMap: serialize_key() serialize_value(),
    SerializeStruct: serialize_field(name),
    SerializeStructVariant: serialize_field(name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::method::Info;

    #[derive(Debug, Default, serde::Serialize, serde::Deserialize, JsonSchema)]
    #[serde(default, deny_unknown_fields)]
    struct Example {
        #[schemars(range(min = 0, max = 1))]
        fraction: Option<f64>,
        weights: Vec<f32>,
    }

    impl Method for Example {
        const INFO: Info = Info {
            name: "example",
            summary: "",
            source: "",
            reconstruction: false,
        };

        fn check(&self) -> Result<(), String> {
            match self.fraction.is_some() && !self.weights.is_empty() {
                true => Err("set `fraction` or `weights`".into()),
                false => Ok(()),
            }
        }
    }

    #[test]
    fn validate_rejects_out_of_range_non_finite_and_inconsistent_fields() {
        let get_error = |fraction, weights| {
            let result = validate(&Example { fraction, weights });
            result.unwrap_err().to_string()
        };
        assert!(validate(&Example::default()).is_ok());
        assert_eq!(
            get_error(Some(1.5), vec![]),
            "`fraction` must be a number from 0 to 1, not 1.5"
        );
        assert_eq!(
            get_error(Some(f64::NAN), vec![]),
            "`fraction` must be a finite number, not NaN"
        );
        assert_eq!(
            get_error(None, vec![1.0, f32::INFINITY]),
            "`weights` must be a finite number, not inf"
        );
        assert_eq!(
            get_error(Some(0.5), vec![1.0]),
            "set `fraction` or `weights`"
        );
    }

    #[test]
    fn configure_checks_the_schema_bounds() {
        let parse = |value: Value| configure::<Example>(value.as_object().unwrap());
        assert_eq!(parse(json!({"fraction": 1})).unwrap().fraction, Some(1.0));
        assert!(
            parse(json!({"fraction": 2}))
                .unwrap_err()
                .contains("from 0 to 1")
        );
    }
}
